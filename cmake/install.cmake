# What `cmake --install` copies. The result can be moved as a whole, unless it links libraries of the builder's own.

include(CMakePackageConfigHelpers)

set(xgr_private_dir ${CMAKE_INSTALL_LIBDIR}/xgr)
set(xgr_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/xgr)

# Lets TARGET, installed in DIRECTORY, find the libraries that it loads.
function(xgr_set_run_path target directory)
  cmake_path(ABSOLUTE_PATH directory BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH to_libraries ${directory} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH $ORIGIN/${to_libraries})
  if(XGR_DEPS_PREFIX)
    set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  elseif(XGR_MLX_PREFIX)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${XGR_MLX_PREFIX}/lib)
  endif()
endfunction()

# The cached dependencies are installed with xgr. Gives what libxgr.a needs, with @PREFIX@ for the installation's root.
function(xgr_install_dependencies out_files)
  set(files ${xgr_dependency_files})
  if(NOT XGR_DEPS_PREFIX)
    install(FILES ${files} DESTINATION ${xgr_private_dir})
    install(DIRECTORY ${xgr_prefix}/licenses TYPE DOC)
    list(TRANSFORM files REPLACE ".*/" "@PREFIX@/${xgr_private_dir}/")
  endif()
  set(${out_files} ${files} PARENT_SCOPE)
endfunction()

function(xgr_install_cmake_package files)
  string(REPLACE @PREFIX@ $<INSTALL_PREFIX> files "${files}")
  foreach(library IN LISTS files xgr_system_libraries)
    target_link_libraries(xgr_static INTERFACE $<INSTALL_INTERFACE:${library}>)
  endforeach()
  install(EXPORT xgr NAMESPACE xgr:: FILE xgrConfig.cmake DESTINATION ${xgr_package_dir})
  # A program written for one release works with every later one.
  write_basic_package_version_file(xgrConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${PROJECT_BINARY_DIR}/xgrConfigVersion.cmake DESTINATION ${xgr_package_dir})
endfunction()

function(xgr_install_pkg_config files)
  if(XGR_MLX_PREFIX)
    list(APPEND xgr_system_libraries stdc++)
  endif()
  list(TRANSFORM xgr_system_libraries PREPEND -l)
  string(JOIN " " private_libraries ${files} ${XGR_MLX_LIBRARY} ${xgr_system_libraries})
  string(REPLACE @PREFIX@ "\${prefix}" private_libraries "${private_libraries}")
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/xgr.pc.in xgr.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/xgr.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

xgr_set_run_path(xgr_shared ${CMAKE_INSTALL_LIBDIR})
install(TARGETS xgr_shared xgr_static EXPORT xgr INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/xgr TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
xgr_install_dependencies(xgr_installed_files)
xgr_install_cmake_package("${xgr_installed_files}")
xgr_install_pkg_config("${xgr_installed_files}")

if(TARGET xgr_command)
  xgr_set_run_path(xgr_command ${CMAKE_INSTALL_BINDIR})
  install(TARGETS xgr_command)
  install(FILES ${PROJECT_SOURCE_DIR}/tools/xgr/xgr.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# It has the stock backend's name, so it stays off the loader's path.
if(TARGET xgr_plugin)
  xgr_set_run_path(xgr_plugin ${xgr_private_dir})
  install(TARGETS xgr_plugin DESTINATION ${xgr_private_dir})
endif()
