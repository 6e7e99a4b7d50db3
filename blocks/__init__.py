"""The vocabulary: the block catalogue, the contract and the order handlers' workspaces."""
