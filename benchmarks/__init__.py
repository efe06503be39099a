"""Speed, memory and recall measurements. `docs/performance.md` says how to run them."""
