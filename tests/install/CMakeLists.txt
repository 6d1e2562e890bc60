# A project that uses xgr: an installed one, or with -DXGR_URL=... one that it fetches from git.
cmake_minimum_required(VERSION 3.25)
project(app C)

if(XGR_URL)
  include(FetchContent)
  FetchContent_Declare(xgr GIT_REPOSITORY ${XGR_URL} GIT_TAG main)
  FetchContent_MakeAvailable(xgr)
else()
  find_package(xgr 0.1 REQUIRED)
endif()

add_executable(shared_app minimal.c)
target_link_libraries(shared_app PRIVATE xgr::xgr)
add_executable(static_app minimal.c)
target_link_libraries(static_app PRIVATE xgr::static)
