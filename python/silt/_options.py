"""From the `deltalake` package's writing arguments to the library's options."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from silt._codecs import codec_and_level
from silt._stream import as_names
from silt.exceptions import DeltaError, _refuse

if TYPE_CHECKING:
    from silt.transaction import CommitProperties, PostCommitHookProperties
    from silt.writer.properties import WriterProperties

# In the order of silt_write_mode.
MODES = ("error", "append", "overwrite", "ignore")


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

    def with_rows(
        self,
        mode: str,
        partition_by: Iterable[str] | str | None = None,
        schema_mode: str | None = None,
    ) -> WriteOptions:
        """How the rows meet a table that exists."""
        if mode not in MODES:
            raise DeltaError(f"there is no mode {mode!r}; give one of {', '.join(MODES)}")
        if schema_mode not in (None, "merge", "overwrite"):
            raise ValueError(f"there is no schema_mode {schema_mode!r}; give merge or overwrite")
        return self._replace(
            mode=MODES.index(mode),
            partition_by=as_names(partition_by),
            merge_schema=schema_mode == "merge",
            overwrite_schema=schema_mode == "overwrite",
        )

    def with_table(
        self,
        name: str | None,
        description: str | None,
        configuration: Mapping[str, str | None] | None,
        storage_options: Mapping[str, str] | None,
    ) -> WriteOptions:
        """What a new table is given, and how its place is reached."""
        given = {key: value for key, value in (configuration or {}).items() if value is not None}
        return self._replace(
            name=name,
            description=description,
            properties=pair_list(given),
            storage=storage_list(storage_options),
        )

    def with_files(self, writer: WriterProperties | None, size: int | None = None) -> WriteOptions:
        """The codec and the target size of new data files."""
        if size is not None and size <= 0:
            raise ValueError(f"the target size is {size}; give a positive number of bytes")
        codec, level = codec_and_level(writer)
        return self._replace(target_file_size=size or 0, codec=codec, codec_level=level)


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


def commit_options(
    commit: CommitProperties | None, hooks: PostCommitHookProperties | None = None
) -> WriteOptions:
    """What every operation that commits starts from."""
    if commit:
        _refuse(max_commit_retries=commit.max_commit_retries)
    cleans_log = hooks.cleanup_expired_logs if hooks else None
    custom = commit and commit.custom_metadata
    apps = (commit and commit.app_transactions) or ()
    return WriteOptions(
        commit_info=json.dumps(custom, allow_nan=False) if custom else None,
        skip_checkpoint=hooks is not None and not hooks.create_checkpoint,
        always_clean_log=cleans_log is True,
        never_clean_log=cleans_log is False,
        app_transactions=tuple(text for app in apps for text in (app.app_id, str(app.version)))
        or None,
    )


def commit_arguments(
    function: str,
    extra: tuple[Any, ...],
    commit: CommitProperties | None,
    hooks: PostCommitHookProperties | None,
    hooks_first: bool = False,
    **later: Any,
) -> list[Any]:
    """`commit`, `hooks` and the values of `later`, as given by keyword or by position in `extra`.

    `deltalake` deprecates the latter, and its order of the first two differs between functions.
    Call this from the public function itself, so that the warning names that one's caller.
    """
    pair = {"commit_properties": commit, "post_commithook_properties": hooks}
    values = pair | later
    order = [*(reversed(pair) if hooks_first else pair), *later]
    if len(extra) > len(order):
        raise TypeError(f"{function}() got too many positional arguments")
    for name, value in zip(order, extra, strict=False):
        if values[name] is not None and values[name] is not True:
            raise TypeError(f"{function}() got multiple values for {name!r}")
        values[name] = value
    if extra:
        message = f"pass the commit arguments of {function}() by keyword"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    return list(values.values())
