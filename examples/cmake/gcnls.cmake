# Builds AMD GPU assembly with gcnls. Copy this file into a project, and include() it.
#
#   gcnls_add_code_object(<name> SOURCE <file> [TARGET <gpu>] [INCLUDES <folder>...] [SYMBOLS <name=value>...])
#
# The target <name> builds <name>.co in the current binary folder, again whenever a file that it read has changed.

find_program(GCNLS gcnls REQUIRED)

function(gcnls_add_code_object name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;TARGET" "INCLUDES;SYMBOLS")
  if(NOT arg_SOURCE OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gcnls_add_code_object(${name}) takes SOURCE, and may take TARGET, INCLUDES and SYMBOLS")
  endif()
  cmake_path(ABSOLUTE_PATH arg_SOURCE)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.co")

  list(TRANSFORM arg_SYMBOLS PREPEND -D OUTPUT_VARIABLE flags)
  if(arg_TARGET)
    list(APPEND flags --target "${arg_TARGET}")
  endif()
  foreach(folder IN LISTS arg_INCLUDES)
    cmake_path(ABSOLUTE_PATH folder)
    list(APPEND flags -I "${folder}")
  endforeach()

  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${GCNLS}" build ${flags} "${arg_SOURCE}" -o "${output}" -MD -MF "${output}.d"
    DEPENDS "${arg_SOURCE}"
    DEPFILE "${output}.d"
    COMMENT "Assembling ${name}.co"
    VERBATIM)
  add_custom_target("${name}" ALL DEPENDS "${output}")
endfunction()
