from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/sources.smk"
include: "workflow/rules/downloads.smk"
include: "workflow/rules/own.smk" if OWN else "workflow/rules/vqa_v2.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/text.smk"
include: "workflow/rules/generation.smk"
include: "workflow/rules/captions.smk"
include: "workflow/rules/captioner.smk"
include: "workflow/rules/similar_captions.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/pseudo_labels.smk"
include: "workflow/rules/filters.smk"
include: "workflow/rules/vqa.smk"
include: "workflow/rules/test_split.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/verdict.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/views.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/reports.smk"
include: "workflow/rules/provenance.smk"
include: "workflow/rules/reruns.smk"


rule all:
    default_target: True
    input:
        rules.summary.output,
        rules.write_report.output,
        rules.tensorboard.output,
        rules.record_run.output,
        expand(rules.pack_model.output, experiment=settings.packed),
        [table(name) for name in [*VIEWS, *CORE_VIEWS]],
        weights(*plan.extractors, *plan.captions),
        [file for files, used in EXTRAS if used for file in files],


onstart:
    lock_run()
    cancel_orphaned_jobs()
    limit_local_jobs()
    start_run()
    show_notes()


onsuccess:
    finish_run()
    show_results()


onerror:
    abort_run()
    show_errors()
