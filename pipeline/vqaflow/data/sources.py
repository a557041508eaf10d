"""Where the official archives are, and their SHA-256 checksums."""

_VQA = "https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa"
_COCO = "http://images.cocodataset.org"
_GENOME = "https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset"

# VQA's checksums are as ParlAI lists them, and COCO's as TensorFlow Datasets does.
_CHECKSUMS = {
    _VQA: {
        "v2_Questions_Train_mscoco.zip": "05a64b6e2582d06d7585f5429674a9a33851878be1bff9f8668cdcf792df611e",
        "v2_Questions_Val_mscoco.zip": "e71f6c5c3e97a51d050f28243e262b28cd0c48d11a6b4632d769d30d3f93222a",
        "v2_Questions_Test_mscoco.zip": "982e2e687a86514b78ea83af356d151976c5e3fb4168a29ca543610574082ad7",
        "v2_Annotations_Train_mscoco.zip": "fb101bcefe91422c543c2bb6d70af11eb3119d0ff745ae283d09acdf66250853",
        "v2_Annotations_Val_mscoco.zip": "0caae7c8d1dafd852727f5ac046bc1efca9b72026bd6ffa34fc489f3a7b3291e",
    },
    f"{_COCO}/zips": {
        "train2014.zip": "ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775",
        "val2014.zip": "fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0",
        "test2015.zip": "1a2aa896b81140a850a78fa8bff07d455698d2abf364ff05721763458a8101ca",
    },
    f"{_COCO}/annotations": {
        "annotations_trainval2014.zip": "031296bbc80c45a1d1f76bf9a90ead27e94e99ec629208449507a4917a3bf009",
    },
    _GENOME: {
        "region_descriptions.json.zip": "038382219029c9cb0d7b0308b1d45f7537cf5a47b98f493f6d0e30c8947fb15d",
        "image_data.json.zip": "b87a94918cb2ff4d952cf1dfeca0b9cf6cd6fd204c2f8704645653be1163681a",
    },
}
ADDRESSES = {name: f"{site}/{name}" for site, files in _CHECKSUMS.items() for name in files}
CHECKSUMS = {name: checksum for files in _CHECKSUMS.values() for name, checksum in files.items()}
