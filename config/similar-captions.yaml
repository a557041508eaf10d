# Paper B at full size, on VQA v2's own split. Its models are the defaults (docs/settings.md).
preset: similar-captions
tables: [table1_captions, table2_tags, table3_similarity, table4_thresholds]
table_seeds: {table4_thresholds: 1}
downloads: {spare_gigabytes: 40}
splits: {validation: null}
experiments:
  question_sweep: {sweep: {start: 0.60, stop: 0.89, step: 0.01}}
  total_oracle_sweep: {sweep: {start: 0.60, stop: 0.89, step: 0.01}}
