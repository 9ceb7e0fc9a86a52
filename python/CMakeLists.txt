find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "silt needs Python 3.10 or later, with its headers. On Debian or Ubuntu run:\n"
                      "  sudo apt-get install python3-dev")
endif()

file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.c)
Python_add_library(silt_python MODULE ${extension_sources})
target_compile_definitions(silt_python PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(silt_python PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(silt_python PRIVATE $<LINK_ONLY:silt_static>)
target_link_options(silt_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(silt_python PROPERTIES
  OUTPUT_NAME _native
  SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/silt)

# Links rather than copies, so that an edit needs no new build.
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  silt/*.py silt/*.pyi silt/py.typed)
foreach(name ${package_files})
  get_filename_component(folder ${CMAKE_CURRENT_BINARY_DIR}/${name} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS silt_python LIBRARY DESTINATION silt COMPONENT python)
  install(TARGETS silt_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
