"""The power of a check on prompts, from the check itself run on a null model."""

from dataclasses import replace

from fairtest.checks.few_shot.null_model import SAMPLING_NOISE, SEED_NOISE, NullPromptedModel
from fairtest.checks.power.context import PowerContext
from fairtest.checks.power.simulation import power_of_results
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.power import PowerEstimate

SIMULATIONS = 40
ASSUMPTION = (
    f"{SAMPLING_NOISE:.0%} of its answers drawn afresh at each asking, and a shift "
    f"of {SEED_NOISE:g} in a group's yes rate from each draw of examples"
)


def prompt_power(context: PowerContext) -> PowerEstimate:
    """No model is called. The config's design holds as it would in the audit."""
    if context.model.capabilities.stored:
        raise NotApplicableError("stored outputs cannot be asked again")
    results = []
    try:
        model = NullPromptedModel(context)
        for _ in range(SIMULATIONS):
            results.append(context.run(model, context.model.rows))
            model.meet_new_patients()
    except InputError as error:
        return PowerEstimate(obstacle=str(error))
    estimate = power_of_results(context, results, ASSUMPTION)
    return replace(estimate, answers=model.asked // SIMULATIONS)
