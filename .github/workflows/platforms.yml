# Builds the source archive on systems that .ci/run cannot reach, and runs the fixtures where it can.
name: platforms
on: [push, pull_request]
permissions:
  contents: read

jobs:
  source:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && scripts/dist dist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist/*-source.tar.gz

  build:
    needs: source
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: macOS, os: macos-14, command: out/xgr }
          - { name: Arm Linux, os: ubuntu-24.04-arm, command: out/xgr }
          - { name: Windows, os: windows-2022, command: out/xgr.exe }
          - name: iOS
            os: macos-14
            options: -DCMAKE_SYSTEM_NAME=iOS -DCMAKE_OSX_ARCHITECTURES=arm64 -DXGR_BUILD_COMMAND=OFF -DXGR_BUILD_EXAMPLES=OFF
          - name: Android
            os: ubuntu-24.04
            options: --toolchain "$ANDROID_NDK_ROOT/build/cmake/android.toolchain.cmake" -DANDROID_ABI=arm64-v8a -DANDROID_PLATFORM=28
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: source
      - if: runner.os == 'Windows'
        uses: msys2/setup-msys2@v2
        id: msys
        with:
          msystem: CLANG64
          install: mingw-w64-clang-x86_64-clang
      - if: runner.os == 'Windows'
        shell: bash
        env:
          MSYS: ${{ steps.msys.outputs.msys2-location }}
        run: |
          echo "$MSYS/clang64/bin" >>"$GITHUB_PATH"
          printf 'CC=clang\nCXX=clang++\n' >>"$GITHUB_ENV"
      - name: Build
        shell: bash
        run: |
          tar -xf xgr-*-source.tar.gz
          cmake -S xgr-*/ -B out -G Ninja ${{ matrix.options }}
          cmake --build out
      - if: matrix.command
        uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: matrix.command
        name: Test
        shell: bash
        run: pip install numpy && python tests/platforms/programs_test.py ${{ matrix.command }}
