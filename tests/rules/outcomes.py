"""What the rules alone make of a recording."""

from edgerotor.diagnosis.pooling import pool
from edgerotor.io import opened
from edgerotor.pipeline import Pipeline, Setup


def judged(recording, **setup):
    """The rules' assessment of each segment, and their conclusion."""
    with opened(recording) as stream:
        pipeline = Pipeline(stream.header, Setup(**setup))
        judgements = [judgement for _, judgement in pipeline.judge(stream)]
    conclusion = pool(judgements, pipeline.detectors).conclusions["rules"]
    return [judgement.assessments["rules"] for judgement in judgements], conclusion


def findings(recording, **setup):
    return judged(recording, **setup)[1].findings


def found(recording, **setup):
    return {finding.condition: finding.severity for finding in findings(recording, **setup)}


def lines(recording, **setup):
    return judged(recording, **setup)[1].detail()
