# What the run was made from.

from vqaflow.data.checksums import hash_file

OWN_FILES = [file for file in plan.files() if file.parent != LINKS]
OWN_FILES += get_local_weights(*plan.extractors)
OWN_TABLES = plan.questions + plan.human_captions if OWN else []
KNOWN = dict(ARCHIVES)
if OWN:  # the table of images has each one's checksum
    KNOWN |= {str(file): hash_file(file) for file in OWN_TABLES}
    OWN_FILES = [file for file in OWN_FILES if str(file) not in KNOWN and file not in plan.images]
    OWN_FILES.append(Path(table("images")))


rule checksum_inputs:
    input:
        files=OWN_FILES,
    output:
        inputs=table("inputs"),
    log:
        f"{RUN}/logs/checksum_inputs.log",
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=add_sources(stage("jobs.provenance.checksum_inputs", known=KNOWN), OWN_TABLES),
    script:
        STAGE


rule record_run:
    input:
        rules.summary.output,
        [table(name) for name in VIEWS],
        inputs=table("inputs"),
        weights=weights(*plan.extractors, *plan.captions),
    output:
        record=f"{RUN}/run.json",
    log:
        f"{RUN}/logs/record_run.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("jobs.provenance.record_run", settings=settings),
    script:
        STAGE
