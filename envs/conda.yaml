# For --sdm conda. PyPI's PyTorch runs on a CPU, and brings its own CUDA libraries.
# The versions are those of constraints.txt.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - pip
  - pip:
      - chardet==7.9.0
      - duckdb==2.0.1
      - filelock==4.7.0
      - h5py==3.16.0
      - huggingface_hub==2.9.0
      - ijson==3.6.0
      - imagehash==5.0.3
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - nltk==3.10.4
      - numpy==2.6.0
      - openpyxl==3.1.5
      - pillow==13.1.0
      - pillow_heif==1.10.0
      - platformdirs==4.16.0
      - psutil==7.2.2
      - py-rattler==0.30.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pydicom==3.0.2
      - requests==2.34.2
      - safetensors==0.8.0
      - spacy==3.8.21
      - tabulate==0.10.0
      - tensorboardX==2.6.5
      - timm==1.1.0
      - torch==2.16.0
      - torchvision==0.29.2
      - tqdm==4.70.2
      - transformers==5.27.1
