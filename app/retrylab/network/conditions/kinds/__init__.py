"""One module for each condition. Each holds its definition under the name `CONDITION`."""
