"""What every package may use: checks, arrays, ids, labels, results, threads and progress."""
