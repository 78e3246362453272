"""How one model of a run is asked: the run's settings, with the model's own options over them."""

from refold.events.checks import Check, Task
from refold.events.errors import RefoldError
from refold.events.repair import RepairSettings
from refold.events.runs import ModelOptions
from refold.runtime.episodes.prompts import BuiltInPrompter, Prompter, Sizes
from refold.runtime.episodes.prompts.toolchain import describe_toolchain
from refold.runtime.models.limits import fit_context
from refold.runtime.models.routes import TACTICS, is_chat_only
from refold.runtime.verifiers.base import Checker


class Asking:
    def __init__(self, settings: RepairSettings, model: str, options: ModelOptions) -> None:
        self.model = model
        self.template = template = None if model == TACTICS else options.template or settings.template
        of_the_run = template.sampling.updated(settings.sampling) if template else settings.sampling
        self.sampling = of_the_run.updated(options.sampling)
        self.raw = bool(template and template.api == "completion")
        if self.raw and is_chat_only(model):
            raise RefoldError(f"{model} has no raw completion. Use a chat template, or an openai/ model.")
        file = fit_context(model, options, self.sampling, settings.context_chars)
        self.sizes = Sizes(file, min(settings.excerpt_chars, file))
        wording = repr((template.system, template.prompt, template.api)) if template else ""
        self.identity = self.sampling.identity + wording

    async def prompter(self, task: Task, baseline: Check, checker: Checker) -> Prompter:
        if self.template:
            from refold.runtime.episodes.prompts.templates import TemplatePrompter

            return TemplatePrompter(task, baseline, self.sizes, self.template)
        toolchain = "" if self.model == TACTICS else await describe_toolchain(checker, task)
        return BuiltInPrompter(task, baseline, self.sizes, toolchain)
