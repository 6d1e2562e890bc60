# What the Python wheel carries beside python/xgr, all in xgr/native. pyproject.toml has the rest.

set(xgr_native_targets xgr_shared xgr_command)
if(TARGET xgr_plugin)
  list(APPEND xgr_native_targets xgr_plugin)
endif()

# A wheel has no symbolic links, so the library has one name.
set_property(TARGET xgr_shared PROPERTY VERSION)
set_property(TARGET xgr_shared PROPERTY SOVERSION)
set_target_properties(${xgr_native_targets} PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS ${xgr_native_targets} DESTINATION xgr/native)

if(XGR_DEPS_PREFIX)
  set_target_properties(${xgr_native_targets} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  install(DIRECTORY ${xgr_prefix}/licenses DESTINATION ${SKBUILD_METADATA_DIR})
endif()
