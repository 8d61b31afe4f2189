"""What PyInstaller cannot see from the imports."""

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

datas = collect_data_files("facesieve", includes=["app/**/*.html", "configs/*.yaml", "models/*.npz"])
datas += copy_metadata("facesieve")
# The cache of compiled kernels is keyed on their source.
module_collection_mode = {"facesieve.detector": "pyz+py"}
