"""The protocol's names for table features and properties."""

import enum


class TableFeatures(enum.Enum):
    """Each value is the feature's name in the protocol."""

    AppendOnly = "appendOnly"
    ChangeDataFeed = "changeDataFeed"
    CheckConstraints = "checkConstraints"
    ColumnMapping = "columnMapping"
    DeletionVectors = "deletionVectors"
    DomainMetadata = "domainMetadata"
    GeneratedColumns = "generatedColumns"
    IcebergCompatV1 = "icebergCompatV1"
    IdentityColumns = "identityColumns"
    Invariants = "invariants"
    RowTracking = "rowTracking"
    TimestampWithoutTimezone = "timestampNtz"
    V2Checkpoint = "v2Checkpoint"
    VariantType = "variantType"
    VariantTypePreview = "variantType-preview"


class TableProperty(str, enum.Enum):
    """Keys for `configuration`."""

    APPEND_ONLY = "delta.appendOnly"
    AUTO_OPTIMIZE_AUTO_COMPACT = "delta.autoOptimize.autoCompact"
    AUTO_OPTIMIZE_OPTIMIZE_WRITE = "delta.autoOptimize.optimizeWrite"
    CHECKPOINT_INTERVAL = "delta.checkpointInterval"
    CHECKPOINT_POLICY = "delta.checkpointPolicy"
    CHECKPOINT_WRITE_STATS_AS_JSON = "delta.checkpoint.writeStatsAsJson"
    CHECKPOINT_WRITE_STATS_AS_STRUCT = "delta.checkpoint.writeStatsAsStruct"
    COLUMN_MAPPING_MODE = "delta.columnMapping.mode"
    DATA_SKIPPING_NUM_INDEXED_COLS = "delta.dataSkippingNumIndexedCols"
    DATA_SKIPPING_STATS_COLUMNS = "delta.dataSkippingStatsColumns"
    DELETED_FILE_RETENTION_DURATION = "delta.deletedFileRetentionDuration"
    ENABLE_CHANGE_DATA_FEED = "delta.enableChangeDataFeed"
    ENABLE_DELETION_VECTORS = "delta.enableDeletionVectors"
    ENABLE_EXPIRED_LOG_CLEANUP = "delta.enableExpiredLogCleanup"
    ISOLATION_LEVEL = "delta.isolationLevel"
    LOG_RETENTION_DURATION = "delta.logRetentionDuration"
    MIN_READER_VERSION = "delta.minReaderVersion"
    MIN_WRITER_VERSION = "delta.minWriterVersion"
    RANDOMIZE_FILE_PREFIXES = "delta.randomizeFilePrefixes"
    RANDOM_PREFIX_LENGTH = "delta.randomPrefixLength"
    SET_TRANSACTION_RETENTION_DURATION = "delta.setTransactionRetentionDuration"
    TARGET_FILE_SIZE = "delta.targetFileSize"
    TUNE_FILE_SIZES_FOR_REWRITES = "delta.tuneFileSizesForRewrites"

    def __str__(self) -> str:
        return self.value
