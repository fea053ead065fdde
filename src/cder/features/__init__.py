"""What the models see: flow, strain, LBP-TOP, voxel grids and reconstructions."""
