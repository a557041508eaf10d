# Real photographs on a laptop: any folder in the VQA v2 layout, named by --config data=FOLDER.
preset: small
max_images: 8200
tables:
  [table1_pseudo_labels, table1_captions, table2_tags, table3_similarity, table4_thresholds, controls]
table_seeds: {table2_tags: 1, table3_similarity: 1, table4_thresholds: 1}
splits: {labelled: 3000, validation: null}
features:
  shards: 8
  resnet: {architecture: resnet50, weights: timm/resnet50.a1_in1k}
  detector: {size: 288, confidence: 0.7, min_regions: 3, max_regions: 12}
generator:
  width: 256
  max_tokens: 20
  training: {epochs: 12, batch_size: 32, learning_rate: 2.0e-3}
adversarial:
  iterations: 200
  discriminators:
    width: 128
    kernels: [1, 2, 3, 4, 5]
    filters: 64
    warmup_steps: 600
filter:
  captions: human
captions:
  folds: 3
  captioner:
    width: 128
    layers: 2
    heads: 4
    region_dropout: 0.2
    vocabulary_size: 1500
    training: {epochs: 8, batch_size: 32, learning_rate: 2.0e-3, schedule: cosine, clip: 1.0}
vqa:
  answers: 1000
  train_word_vectors: false
  loss: cross_entropy
butd:
  width: 256
  training: &training
    epochs: 12
    min_steps: 500
    batch_size: 128
    cpu_rows: null
    optimiser: adam
    learning_rate: 3.0e-3
    schedule: cosine
    clip: 1.0
    checkpoint: last
mcan:
  width: 128
  layers: 2
  heads: 4
  training: {<<: *training, epochs: 8, learning_rate: 1.5e-3, beta2: 0.999}
ban:
  width: 256
  glimpses: 2
  dropout: 0.45
  training: {<<: *training, epochs: 18}
gqrc:
  width: 256
  classifier_dropout: 0.4
  caption_width: 64
  caption_layers: 1
  heads: 2
  caption_words: 1000
  captions: 2
  caption_weight: 0.1
  training: {<<: *training, epochs: 3, learning_rate: 2.5e-3}
  fine_tuning: {<<: *training, epochs: 10, learning_rate: 2.5e-3}
