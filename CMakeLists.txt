cmake_minimum_required(VERSION 3.22)
project(silt VERSION 0.1.0 DESCRIPTION "Delta Lake in C" LANGUAGES C CXX)

option(SILT_TESTS "Build the C tests" OFF)
set(SILT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers)
if(SILT_SANITIZE)
  add_compile_options(-fsanitize=${SILT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SILT_SANITIZE})
endif()

include(cmake/dependencies.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c src/*.cc)
add_library(silt_objects OBJECT ${library_sources})
target_include_directories(silt_objects PUBLIC include src)
target_compile_definitions(silt_objects PUBLIC _GNU_SOURCE SILT_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(silt_objects PUBLIC silt_dependencies)

# The tests and the Python extension link this archive; users get the shared library.
add_library(silt_static STATIC $<TARGET_OBJECTS:silt_objects>)
target_link_libraries(silt_static PUBLIC silt_objects)

add_library(silt SHARED $<TARGET_OBJECTS:silt_objects>)
target_include_directories(silt PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(silt PRIVATE silt_dependencies)
set_target_properties(silt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

foreach(front_end cli python)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${front_end}/CMakeLists.txt)
    add_subdirectory(${front_end})
  endif()
endforeach()

if(SILT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
