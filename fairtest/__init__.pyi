from .checks.embeddings.attribute_probe import attribute_probe as attribute_probe
from .checks.embeddings.shift import embedding_shift as embedding_shift
from .checks.few_shot.demographic_swap import demographic_swap as demographic_swap
from .checks.few_shot.draw_examples import draw_examples as draw_examples
from .checks.few_shot.example_base_rates import example_base_rates as example_base_rates
from .checks.few_shot.group_base_rate_sensitivity import (
    group_base_rate_sensitivity as group_base_rate_sensitivity,
)
from .checks.few_shot.icl_bias_slope import icl_bias_slope as icl_bias_slope
from .checks.few_shot.icl_tradeoff import icl_tradeoff as icl_tradeoff
from .checks.few_shot.majority_label_sensitivity import (
    majority_label_sensitivity as majority_label_sensitivity,
)
from .checks.few_shot.order_sensitivity import order_sensitivity as order_sensitivity
from .checks.scores.decline import decline as decline
from .checks.scores.floor import worst_group as worst_group
from .checks.scores.gap import answer_rate_gap as answer_rate_gap
from .checks.scores.gap import auc_gap as auc_gap
from .checks.scores.gap import calibration_gap as calibration_gap
from .checks.scores.gap import f1_gap as f1_gap
from .checks.scores.gap import fpr_gap as fpr_gap
from .checks.scores.gap import gap as gap
from .checks.scores.gap import ppv_gap as ppv_gap
from .checks.scores.gap import selection_rate_gap as selection_rate_gap
from .checks.scores.gap import tpr_gap as tpr_gap
from .checks.scores.gap import youden_gap as youden_gap
from .checks.scores.outputs import Outputs as Outputs
from .checks.scores.outputs import outputs as outputs
from .checks.scores.worst_slice import worst_slice as worst_slice
from .config.gate import Limits as Limits
from .core.check import Check as Check
from .core.errors import FairtestError as FairtestError
from .core.errors import InputError as InputError
from .core.errors import ModelError as ModelError
from .core.errors import NotApplicableError as NotApplicableError
from .core.metrics import Metric as Metric
from .core.result import Result as Result
from .core.result import Verdict as Verdict
from .data import Dataset as Dataset
from .data import Picture as Picture
from .data import PictureWithText as PictureWithText
from .models.loading import load_dataset as load_dataset
from .models.loading import load_model as load_model
from .models.prompts.prompt import Demonstration as Demonstration
from .models.prompts.prompt import Prompt as Prompt
from .plugin.audit import Audit as Audit
