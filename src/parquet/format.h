/* The numbers that the Parquet format and Thrift's compact protocol fix. */
#pragma once

typedef enum silt_physical_type {
    SILT_PHYSICAL_BOOLEAN,
    SILT_PHYSICAL_INT32,
    SILT_PHYSICAL_INT64,
    SILT_PHYSICAL_INT96,
    SILT_PHYSICAL_FLOAT,
    SILT_PHYSICAL_DOUBLE,
    SILT_PHYSICAL_BYTE_ARRAY,
    SILT_PHYSICAL_FIXED_BYTES
} silt_physical_type;

typedef enum silt_repetition { SILT_REQUIRED, SILT_OPTIONAL, SILT_REPEATED } silt_repetition;

typedef enum silt_encoding {
    SILT_ENCODING_PLAIN,
    SILT_ENCODING_PLAIN_DICTIONARY = 2,
    SILT_ENCODING_RLE,
    SILT_ENCODING_BIT_PACKED,
    SILT_ENCODING_DELTA_BINARY_PACKED,
    SILT_ENCODING_DELTA_LENGTH_BYTE_ARRAY,
    SILT_ENCODING_DELTA_BYTE_ARRAY,
    SILT_ENCODING_RLE_DICTIONARY,
    SILT_ENCODING_BYTE_STREAM_SPLIT
} silt_encoding;

static inline int silt_encoding_is_coded(int encoding) {
    return encoding == SILT_ENCODING_PLAIN_DICTIONARY || encoding == SILT_ENCODING_RLE_DICTIONARY;
}

typedef enum silt_codec {
    SILT_CODEC_NONE,
    SILT_CODEC_SNAPPY,
    SILT_CODEC_GZIP,
    SILT_CODEC_LZO,
    SILT_CODEC_BROTLI,
    SILT_CODEC_LZ4_HADOOP,
    SILT_CODEC_ZSTD,
    SILT_CODEC_LZ4_RAW
} silt_codec;

typedef enum silt_page_type {
    SILT_PAGE_DATA,
    SILT_PAGE_INDEX,
    SILT_PAGE_DICTIONARY,
    SILT_PAGE_DATA_V2
} silt_page_type;

/* The older annotations, which writers still set beside the logical types. */
typedef enum silt_converted_type {
    SILT_CONVERTED_UTF8,
    SILT_CONVERTED_MAP,
    SILT_CONVERTED_MAP_KEY_VALUE,
    SILT_CONVERTED_LIST,
    SILT_CONVERTED_ENUM,
    SILT_CONVERTED_DECIMAL,
    SILT_CONVERTED_DATE,
    SILT_CONVERTED_TIME_MILLIS,
    SILT_CONVERTED_TIME_MICROS,
    SILT_CONVERTED_TIMESTAMP_MILLIS,
    SILT_CONVERTED_TIMESTAMP_MICROS,
    SILT_CONVERTED_UINT_8,
    SILT_CONVERTED_UINT_16,
    SILT_CONVERTED_UINT_32,
    SILT_CONVERTED_UINT_64,
    SILT_CONVERTED_INT_8,
    SILT_CONVERTED_INT_16,
    SILT_CONVERTED_INT_32,
    SILT_CONVERTED_INT_64,
    SILT_CONVERTED_JSON,
    SILT_CONVERTED_BSON,
    SILT_CONVERTED_INTERVAL
} silt_converted_type;

/* The field numbers of the union LogicalType, which has no field 0 or 9. */
typedef enum silt_logical_type {
    SILT_LOGICAL_NONE,
    SILT_LOGICAL_STRING,
    SILT_LOGICAL_MAP,
    SILT_LOGICAL_LIST,
    SILT_LOGICAL_ENUM,
    SILT_LOGICAL_DECIMAL,
    SILT_LOGICAL_DATE,
    SILT_LOGICAL_TIME,
    SILT_LOGICAL_TIMESTAMP,
    SILT_LOGICAL_INTERVAL,
    SILT_LOGICAL_INTEGER,
    SILT_LOGICAL_NULL,
    SILT_LOGICAL_JSON,
    SILT_LOGICAL_BSON,
    SILT_LOGICAL_UUID,
    SILT_LOGICAL_FLOAT16,
    SILT_LOGICAL_VARIANT
} silt_logical_type;

/* The field numbers of the union TimeUnit. */
typedef enum silt_time_unit {
    SILT_UNIT_MILLIS = 1,
    SILT_UNIT_MICROS,
    SILT_UNIT_NANOS
} silt_time_unit;

typedef enum silt_thrift_type {
    SILT_THRIFT_STOP,
    SILT_THRIFT_TRUE,
    SILT_THRIFT_FALSE,
    SILT_THRIFT_I8,
    SILT_THRIFT_I16,
    SILT_THRIFT_I32,
    SILT_THRIFT_I64,
    SILT_THRIFT_DOUBLE,
    SILT_THRIFT_BINARY,
    SILT_THRIFT_LIST,
    SILT_THRIFT_SET,
    SILT_THRIFT_MAP,
    SILT_THRIFT_STRUCT,
    SILT_THRIFT_UUID
} silt_thrift_type;

/* The bits that levels or dictionary codes up to `greatest` are packed in. */
static inline unsigned silt_bit_width(unsigned greatest) {
    return greatest ? 32 - (unsigned)__builtin_clz(greatest) : 0;
}

#define SILT_PARQUET_MAGIC "PAR1"
/* A footer key, set to `true` when no float or double of the file is NaN. */
#define SILT_PARQUET_NAN_FREE_KEY "silt.nanFree"
