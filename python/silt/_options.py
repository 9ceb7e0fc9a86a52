"""From the `deltalake` package's writing arguments to the library's options."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from silt.exceptions import DeltaError, _refuse

if TYPE_CHECKING:
    from silt.transaction import CommitProperties, PostCommitHookProperties

# In the order of silt_write_mode.
_MODES = ("error", "append", "overwrite", "ignore")


class WriteOptions(NamedTuple):
    """silt_write_options, in the order that the extension reads."""

    mode: int = 0
    partition_by: tuple[str, ...] | None = None
    properties: tuple[str, ...] | None = None
    name: str | None = None
    description: str | None = None
    user_metadata: str | None = None
    commit_info: str | None = None
    time_zone: str | None = None
    target_file_size: int = 0
    codec: int = 0
    codec_level: int = 0
    truncate_timestamps: bool = False
    skip_checkpoint: bool = False
    merge_schema: bool = False
    overwrite_schema: bool = False
    storage: tuple[str, ...] = ()
    replace_where: str | None = None
    replace_partitions: bool = False
    deltalake_dialect: bool = False
    null_if_unfit: bool = False
    app_transactions: tuple[str, ...] | None = None
    always_clean_log: bool = False
    never_clean_log: bool = False


def storage_list(options: Mapping[str, str] | None) -> tuple[str, ...]:
    """silt_storage_options."""
    pairs = (pair for pair in (options or {}).items() if pair[1] is not None)
    return tuple(str(text) for pair in pairs for text in pair)


def pair_list(pairs: Mapping[str, str]) -> tuple[str, ...]:
    """Key, value, key, value and so on."""
    return tuple(text for pair in pairs.items() for text in pair)


def check_property_keys(keys: Iterable[str], argument: str) -> None:
    """`argument` is the one by which the caller allows keys of their own."""
    for key in keys:
        if not key.lower().startswith("delta."):
            raise DeltaError(
                f"{key!r} is not one of Delta's properties; to keep it as your own, pass "
                f"{argument}=False"
            )


def write_options(
    mode: str,
    name: str | None,
    description: str | None,
    configuration: Mapping[str, str | None] | None,
    commit: CommitProperties | None,
    hooks: PostCommitHookProperties | None,
    storage_options: Mapping[str, str] | None = None,
) -> WriteOptions:
    """The arguments that creating, converting and writing share."""
    if mode not in _MODES:
        raise DeltaError(f"there is no mode {mode!r}; give one of {', '.join(_MODES)}")
    if commit:
        _refuse(max_commit_retries=commit.max_commit_retries)
    cleans_log = hooks.cleanup_expired_logs if hooks else None
    custom = commit and commit.custom_metadata
    apps = (commit and commit.app_transactions) or ()
    pairs = [(key, value) for key, value in (configuration or {}).items() if value is not None]
    return WriteOptions(
        mode=_MODES.index(mode),
        properties=tuple(text for pair in pairs for text in pair),
        name=name,
        description=description,
        commit_info=json.dumps(custom, allow_nan=False) if custom else None,
        skip_checkpoint=hooks is not None and not hooks.create_checkpoint,
        always_clean_log=cleans_log is True,
        never_clean_log=cleans_log is False,
        storage=storage_list(storage_options),
        app_transactions=tuple(text for app in apps for text in (app.app_id, str(app.version)))
        or None,
    )


def with_positional(function: str, extra: tuple[Any, ...], **keywords: Any) -> list[Any]:
    """The values of `keywords`, whose first few an older call may pass by position instead."""
    if len(extra) > len(keywords):
        raise TypeError(f"{function}() got too many positional arguments")
    for name, value in list(keywords.items())[: len(extra)]:
        if value is not None and value is not True:
            raise TypeError(f"{function}() got multiple values for {name!r}")
    if extra:
        message = f"pass the commit arguments of {function}() by keyword"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    return [*extra, *list(keywords.values())[len(extra) :]]
