# The `silt` command. It links the archive, so that it starts fast and can be moved on its own.
file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(silt_command ${command_sources})
target_link_libraries(silt_command PRIVATE silt_static edit)
set_target_properties(silt_command PROPERTIES OUTPUT_NAME silt RUNTIME_OUTPUT_DIRECTORY
                                                               ${PROJECT_BINARY_DIR})

# The command writes its own manual page and completions, so that they cannot fall behind.
set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(
  TARGET silt_command POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${share}
  COMMAND silt_command generate man > ${share}/silt.1
  COMMAND silt_command generate bash > ${share}/silt
  COMMAND silt_command generate zsh > ${share}/_silt)
