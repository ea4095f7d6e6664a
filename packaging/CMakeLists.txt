# The man page and the completions take their commands and options from `flopwatch --help`.
set(MAN_PAGE ${PROJECT_BINARY_DIR}/share/man/man1/flopwatch.1)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1)
add_custom_command(OUTPUT ${MAN_PAGE} VERBATIM
  COMMAND awk -v flopwatch=$<TARGET_FILE:flopwatch> -v output=${MAN_PAGE}
    -f man_page.awk flopwatch.1.in
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS flopwatch man_page.awk flopwatch.1.in)
add_custom_target(man_page ALL DEPENDS ${MAN_PAGE})

install(FILES ${MAN_PAGE} DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME flopwatch)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _flopwatch)
install(DIRECTORY ../docs DESTINATION share/doc/flopwatch)
install(FILES ../README.md DESTINATION share/doc/flopwatch)
