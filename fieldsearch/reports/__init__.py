"""The parts that reports share: histograms, the map, HTML pages and trapping effort."""
