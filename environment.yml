# For macOS, and wherever else PyPI has no wheel of PyBullet. From this folder:
#   conda env create --file environment.yml
#   conda activate affordlab
name: affordlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pybullet
  # For an NVIDIA card, write pytorch-gpu.
  - pytorch-cpu
  # PyPI's builds of these bring an OpenMP runtime of their own, or hold numpy to a version of their choice.
  - numba
  - scikit-learn
  - pip
  # pip adds the rest, and checks all of the above against the bounds in pyproject.toml.
  - pip:
      - --editable .[dask,gym,hdf5,mujoco,ros,tensorboard,video]
