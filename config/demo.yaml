# Every stage in minutes, on scenes that the package draws.
preset: demo
seeds: [0]
splits: {labelled: 600, development: 0.15, validation: null}
features:
  shards: 2
  resnet:
    architecture: resnet18
    weights: timm/resnet18.a1_in1k
    size: 128
    stages: 3
    grid: 4
generator:
  width: 96
  max_tokens: 16
  training: {epochs: 40, batch_size: 32, learning_rate: 4.0e-3, schedule: cosine}
adversarial:
  iterations: 40
  batch_size: 32
  learning_rate: 2.0e-4
  discriminators:
    width: 48
    kernels: [1, 2, 3, 4]
    filters: 24
    learning_rate: 1.0e-3
    warmup_steps: 200
densecap:
  captioner:
    features: resnet
    model:
      width: 96
      dropout: 0.1
      training: {epochs: 6, batch_size: 128, learning_rate: 5.0e-3, schedule: cosine}
# The detector knows none of the shapes, so the region captioner takes its place.
teachers:
  captioned: &captions {captions: [human, region_captioner]}
  unasked: *captions
  asked_only: *captions
experiments: {ours_detections: null}
captions:
  features: resnet
  folds: 2
  captioner:
    width: 64
    layers: 1
    heads: 2
    dropout: 0.0
    region_dropout: 0.1
    training: {epochs: 12, batch_size: 16, learning_rate: 3.0e-3, schedule: cosine, clip: 1.0}
vqa:
  features: resnet
  train_word_vectors: false
  loss: cross_entropy
butd:
  width: 128
  attention_dropout: 0.0
  classifier_dropout: 0.1
  training: &training
    epochs: 12
    min_steps: 600
    batch_size: 64
    optimiser: adam
    learning_rate: 1.5e-3
    schedule: cosine
    clip: 1.0
    checkpoint: last
mcan:
  width: 64
  layers: 1
  heads: 4
  dropout: 0.0
  training: &gentle {<<: *training, epochs: 8, batch_size: 32, learning_rate: 1.0e-3, beta2: 0.98}
ban:
  width: 96
  glimpses: 2
  objects: 6
  dropout: 0.0
  classifier_dropout: 0.1
  training: {<<: *gentle, epochs: 12}
gqrc:
  width: 96
  attention_dropout: 0.0
  classifier_dropout: 0.1
  caption_width: 32
  caption_layers: 1
  heads: 2
  captions: 2
  caption_weight: 0.1
  training: {<<: *gentle, epochs: 3}
  fine_tuning: *gentle
