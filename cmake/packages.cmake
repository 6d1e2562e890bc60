# `cpack` makes a tarball and a .deb of what is installed.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME xgr-${PROJECT_VERSION}-linux-${XGR_ARCH})
set(CPACK_PACKAGE_CONTACT "The xgr authors")
set(CPACK_PACKAGE_DESCRIPTION "An embeddable C library and a command that run .pte files, with or without ExecuTorch.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36)")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
if(XGR_ARCH STREQUAL "aarch64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
include(CPack)
