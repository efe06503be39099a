"""Installing, building, converting and carrying model packs, and checking this computer."""
