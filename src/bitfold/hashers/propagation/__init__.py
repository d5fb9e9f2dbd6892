"""PropagationHash, which embeds links or labels and learns to predict that."""
