#!/usr/bin/env bash
# The command reads arrays in every form that NumPy saves, and writes the very bytes that NumPy would.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source tests/command/common.sh

arrays=tests/fixtures/npy

# becomes INPUT OUTPUT
becomes() {
  expect 0 run "$scratch/identity.pte" --input "$arrays/$1.npy" --output-dir "$scratch/new/folder"
  same "$scratch/new/folder/output_0.npy" "$arrays/$2.npy"
  [[ $(ls "$scratch/new/folder") == output_0.npy ]] || fail "a temporary file is left"
}

# refused FILE TEXT
refused() {
  expect 1 run "$scratch/identity.pte" --input "$1"
  printed err "$2"
}

for order in 0,1 1,0; do
  identity FLOAT 2,3 $order
  for form in matrix matrix_fortran matrix_big_endian matrix_version_2 matrix_version_3; do
    becomes $form matrix
    quiet
  done
done
becomes empty empty
becomes matrix_float16 matrix
printed err "from float16 to float32"
becomes matrix_float64 matrix
printed err "from float64 to float32"
expect 0 run "$scratch/identity.pte" --input <(cat $arrays/matrix.npy)
printed out "forward output 0: float32[2,3] = -1, -0.75, -0.5, -0.25, 0, 0.25"

refused $arrays/integers.npy "is int64 and must be float32, which cannot hold every int64"
refused $arrays/hard.npy "[14]"
refused $arrays/text.npy "'<U1'"
refused $arrays/records.npy structured
refused "$scratch/identity.pte" "not a .npy file"
refused "$scratch/absent.npy" absent.npy
refused "$scratch" "directory"
for size in 9 60 140; do
  head -c $size $arrays/matrix.npy >"$scratch/bad.npy"
  refused "$scratch/bad.npy" "cut short"
done
LC_ALL=C sed 's/(2, 3), } \{20\}/(99999999999, 99999999999), }/' $arrays/matrix.npy >"$scratch/bad.npy"
refused "$scratch/bad.npy" "too large"
LC_ALL=C sed 's/(2, 3)/(2,-3)/' $arrays/matrix.npy >"$scratch/bad.npy"
refused "$scratch/bad.npy" damaged

identity HALF 14 0
becomes hard hard_float16
identity FLOAT 14 0
becomes hard_float16 hard_float16_widened
identity BFLOAT16 14 0
becomes hard hard_bfloat16
quiet
identity COMPLEX64 2 0
becomes complex_big_endian complex
identity LONG "" ""
becomes scalar scalar
identity BOOL 3 0
becomes mask mask

# Other types are converted where no value changes.
identity LONG 2,3 0,1
becomes integers_int32 integers
becomes integers_complex integers
refused $arrays/matrix.npy "is float32 and must be int64, which cannot hold the -0.75 of element 1"
identity INT 2,3 0,1
becomes integers integers_int32
identity DOUBLE 2,3 0,1
expect 0 run "$scratch/identity.pte" --input $arrays/integers_int32.npy
printed out "float64[2,3] = 0, 1, 2, 3, 4, 5"
quiet
identity COMPLEX64 2,3 0,1
expect 0 run "$scratch/identity.pte" --input $arrays/matrix.npy
identity BOOL 2,3 0,1
refused $arrays/integers.npy "the 2 of element 2"
identity FLOAT 2 0
refused $arrays/complex.npy "the imaginary part 2 of element 0"
for type in INT UINT64; do
  identity $type "" ""
  refused $arrays/scalar.npy "cannot hold the -4611686018427387905"
done
