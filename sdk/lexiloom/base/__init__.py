"""What every layer uses: errors, progress, reports, threads and the machine's capacity."""
