# The rows of paper A's Table 1, then each generator with the filter and with
# a random subset of the same size. `gap_closed` runs from minimum_set to upper_bound.
experiments:
  baseline:
    method: Baseline
    tables: [table1_pseudo_labels]
    sources: [baseline]
    versus: [minimum_set]
    paper_accuracy: 45.14
  adversarial:
    method: Adversarial Training
    tables: [table1_pseudo_labels]
    sources: [adversarial]
    versus: [minimum_set, baseline]
    paper_accuracy: 46.17
  minimum_set:
    method: Minimum-Set Only
    tables: [table1_pseudo_labels]
    paper_accuracy: 48.90
  densecap:
    method: Densecap
    tables: [table1_pseudo_labels]
    sources: [densecap]
    versus: [minimum_set]
    paper_accuracy: 49.96
  upper_bound:
    method: Upper-bound
    tables: [table1_pseudo_labels]
    labels: all
    versus: [minimum_set]
    paper_accuracy: 62.09
  baseline_filtered:
    method: Baseline + filter
    tables: [table1_pseudo_labels]
    sources: [baseline]
    filter: confidence
    versus: [minimum_set, baseline_random]
  baseline_random:
    method: Baseline + random subset
    tables: [table1_pseudo_labels]
    sources: [baseline]
    filter: confidence
    random: true
  adversarial_filtered:
    method: Adversarial Training + filter
    tables: [table1_pseudo_labels]
    sources: [adversarial]
    filter: confidence
    versus: [minimum_set, adversarial_random]
  adversarial_random:
    method: Adversarial Training + random subset
    tables: [table1_pseudo_labels]
    sources: [adversarial]
    filter: confidence
    random: true
  adversarial_similar:
    method: Adversarial Training + similarity filter
    tables: [table1_pseudo_labels]
    sources: [adversarial]
    filter: similarity
    versus: [minimum_set, adversarial]
  novel_filtered:
    method: Adversarial Training for novelty + filter
    tables: [table1_pseudo_labels]
    sources: [novel]
    filter: confidence
    versus: [minimum_set, adversarial_filtered]
