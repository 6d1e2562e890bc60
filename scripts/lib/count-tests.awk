# Reads CTest's LastTest.log and prints "N passed, N failed". A cmocka executable counts once for each case, a script
# once. A case that starts and never ends has failed, and so has an executable that fails outside its cases.

/^[0-9]+\/[0-9]+ Test: / { started = ok = skipped = running = 0 }
/\[ RUN      \] / { started++; running = 1 }
/\[       OK \] / && running { ok++; running = 0 }
/\[  SKIPPED \] / && running { skipped++; running = 0 }
/^Test Passed\.$/ { passed += started ? ok : 1; failed += started - ok - skipped }
/^Test Failed\.$/ { passed += ok; failed += started > ok + skipped ? started - ok - skipped : 1 }
END { printf "%d passed, %d failed\n", passed, failed }
