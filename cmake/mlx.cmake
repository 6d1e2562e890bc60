# The bridge to the libmlx at XGR_MLX_PREFIX, which both libraries then link.

enable_language(CXX)
find_library(XGR_MLX_LIBRARY mlx PATHS ${XGR_MLX_PREFIX}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)

file(GLOB xgr_mlx_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/mlx/*.cpp)
add_library(xgr_mlx_bridge OBJECT ${xgr_mlx_sources})
xgr_set_flags(xgr_mlx_bridge)
set_target_properties(xgr_mlx_bridge PROPERTIES CXX_STANDARD 20 POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(xgr_mlx_bridge PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(xgr_mlx_bridge SYSTEM PRIVATE ${XGR_MLX_PREFIX}/include)

set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/backend/mlx/op.c PROPERTY COMPILE_DEFINITIONS XGR_HAVE_MLX=1)
foreach(target xgr_static xgr_shared)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:xgr_mlx_bridge>)
  target_link_libraries(${target} PRIVATE ${XGR_MLX_LIBRARY} stdc++)
endforeach()
