# The `silt` command. It links the archive, so that it starts fast and can be moved on its own.
file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(silt_command ${command_sources})
target_link_libraries(silt_command PRIVATE silt_static)
set_target_properties(silt_command PROPERTIES OUTPUT_NAME silt RUNTIME_OUTPUT_DIRECTORY
                                                               ${PROJECT_BINARY_DIR})
