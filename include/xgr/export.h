/* Linkage of the public functions, and the library's version. */
#ifndef XGR_EXPORT_H
#define XGR_EXPORT_H

#define XGR_VERSION_MAJOR 0
#define XGR_VERSION_MINOR 1
#define XGR_VERSION_PATCH 0

#ifdef __cplusplus
#define XGR_LINKAGE extern "C"
#else
#define XGR_LINKAGE extern
#endif

/* A caller of the DLL needs no dllimport, so the same header serves the static library. */
#if defined(_WIN32) && defined(XGR_BUILDING_LIBRARY)
#define XGR_API XGR_LINKAGE __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define XGR_API XGR_LINKAGE __attribute__((visibility("default")))
#else
#define XGR_API XGR_LINKAGE
#endif

/* The version of the library that is linked, as "major.minor.patch". */
XGR_API const char* xgr_version(void);

#endif
