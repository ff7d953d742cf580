"""The default network: an LSTM that senses any object in the pose that it has itself predicted."""
