"""What the command line and the sources need as well."""

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

# The demo's portrait.
datas = copy_metadata("matplotlib") + collect_data_files("matplotlib", includes=["**/grace_hopper.jpg"])
# Training would bring in PyTorch wherever that is installed.
excludedimports = ["torch", "facesieve.models.studies", "facesieve.models.training"]
