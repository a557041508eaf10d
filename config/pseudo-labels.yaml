# Paper A at full size, on VQA v2 and COCO. Its settings are the defaults (docs/settings.md).
preset: pseudo-labels
tables: [table1_pseudo_labels]
downloads: {spare_gigabytes: 20}
