# Laid over a full preset: only the backbone and sizes differ.
name: tiny
max_images: 120
splits: {labelled: 100}
downloads: {spare_gigabytes: 1}
features:
  shards: 1
  resnet: {architecture: resnet18, weights: timm/resnet18.a1_in1k, size: 64}
  detector: {size: 64}
generator: &lstm {width: 32, training: {batch_size: 4, max_steps: 400}}
adversarial: {iterations: 2, batch_size: 8, discriminators: {width: 8, filters: 4, warmup_steps: 20}}
densecap: {captioner: {model: {width: 64, training: {batch_size: 8, max_steps: 1500}}}}
captions: {folds: 2, captioner: {width: 16, layers: 1, training: &brief {max_steps: 5}}}
butd: {width: 16, training: *brief}
mcan: {width: 16, layers: 1, training: *brief}
ban: {width: 16, glimpses: 2, training: *brief}
gqrc: {width: 16, caption_width: 16, training: *brief, fine_tuning: *brief}
