# CMAKE_AR cannot be a command with arguments.
foreach(language C CXX ASM)
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "<CMAKE_COMMAND> -E rm -f <TARGET>" "${zig} ar qcs <TARGET> <OBJECTS>")
endforeach()
