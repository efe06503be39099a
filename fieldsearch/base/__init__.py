"""What every layer uses: errors, jobs, files on disk, downloads, tables and helper processes."""
