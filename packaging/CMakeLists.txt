include(GNUInstallDirs)

set(config ${PROJECT_SOURCE_DIR}/conf/rowstash.toml)
configure_file(rowstash.1.in rowstash.1 @ONLY)

install(TARGETS rowstash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rowstash.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES rowstash.service DESTINATION lib/systemd/system)
install(FILES ${config} ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ monitoring kubernetes TYPE DOC)

# Only the package writes to /etc, because dpkg keeps a file that the user has edited and CMake would not.
install(FILES ${config} DESTINATION /etc/rowstash COMPONENT etc EXCLUDE_FROM_ALL)

set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} rowstash ALL / ${PROJECT_BINARY_DIR} rowstash etc /)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Rowstash authors")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Apps connect to Rowstash instead of the server. It answers repeated reads from\nmemory or Redis, and relays everything else.")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-server)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
