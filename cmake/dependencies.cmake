# The system libraries that silt links, as the interface target `silt_dependencies`.
add_library(silt_dependencies INTERFACE)
set(missing_packages "")

function(silt_require library header package)
  find_library(SILT_${library}_LIBRARY ${library})
  find_path(SILT_${library}_INCLUDE ${header})
  if(SILT_${library}_LIBRARY AND SILT_${library}_INCLUDE)
    target_link_libraries(silt_dependencies INTERFACE ${SILT_${library}_LIBRARY})
    target_include_directories(silt_dependencies SYSTEM INTERFACE ${SILT_${library}_INCLUDE})
  else()
    set(missing_packages "${missing_packages} ${package}" PARENT_SCOPE)
  endif()
endfunction()

silt_require(snappy snappy-c.h libsnappy-dev)
silt_require(zstd zstd.h libzstd-dev)
silt_require(lz4 lz4.h liblz4-dev)
silt_require(deflate libdeflate.h libdeflate-dev)
silt_require(z zlib.h zlib1g-dev)
silt_require(brotlidec brotli/decode.h libbrotli-dev)
silt_require(simdjson simdjson.h libsimdjson-dev)
silt_require(roaring roaring/roaring.h libroaring-dev)
silt_require(xxhash xxhash.h libxxhash-dev)
silt_require(md sha2.h libmd-dev)
silt_require(sqlite3 sqlite3.h libsqlite3-dev)
silt_require(utf8proc utf8proc.h libutf8proc-dev)
silt_require(cctz cctz/time_zone.h libcctz-dev)
silt_require(pcre2-8 pcre2.h libpcre2-dev)

# libcurl and OpenSSL are loaded on first use, so the build needs only their headers.
function(silt_require_header name header package)
  find_path(SILT_${name}_INCLUDE ${header})
  if(SILT_${name}_INCLUDE)
    target_include_directories(silt_dependencies SYSTEM INTERFACE ${SILT_${name}_INCLUDE})
  else()
    set(missing_packages "${missing_packages} ${package}" PARENT_SCOPE)
  endif()
endfunction()

# Only the command links this one.
silt_require_header(edit histedit.h libedit-dev)

if(SILT_REMOTE)
  silt_require(expat expat.h libexpat1-dev)
  silt_require_header(curl curl/curl.h libcurl4-openssl-dev)
  silt_require_header(crypto openssl/hmac.h libssl-dev)
  target_link_libraries(silt_dependencies INTERFACE ${CMAKE_DL_LIBS})
endif()

if(missing_packages)
  message(FATAL_ERROR "silt needs system packages that are not installed. On Debian or Ubuntu run:\n"
                      "  sudo apt-get install${missing_packages}")
endif()

find_package(Threads REQUIRED)
target_link_libraries(silt_dependencies INTERFACE Threads::Threads m)
