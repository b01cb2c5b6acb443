# cmake -DWEFT=... -DVERSION=... -DDOCS=... -DTEMPLATE=... -DOUTPUT=... -P man_page.cmake
# Fills the man page with each command's own help, so that options are described in one place.

execute_process(COMMAND ${WEFT} --help OUTPUT_VARIABLE overview COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n  [a-z]+" names "${overview}")
foreach(name ${names})
  string(STRIP ${name} name)
  execute_process(COMMAND ${WEFT} ${name} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" help "${help}")
  string(REPLACE "-" "\\-" help "${help}")
  string(REPLACE "'" "\\(aq" help "${help}")
  string(REPLACE "\n." "\n\\&." help "${help}")
  string(APPEND COMMANDS ".SS weft ${name}\n.nf\n${help}.fi\n")
endforeach()
string(STRIP "${COMMANDS}" COMMANDS)
configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
