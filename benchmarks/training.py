"""An epoch of the bench's trainer against the usual loop around a peer.

Both sides run in one process, so they share its threads and allocator settings, and both get fused Adam.
"""

import contextlib
from collections.abc import Callable, Iterator

import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn

import mcno
from benchmarks.neuraloperator_peer import peer as neuraloperator_fno
from benchmarks.neuraloperator_peer import single_activation
from benchmarks.plain_mcno import PlainMCNO
from benchmarks.timing import Comparison, alternate
from mcno.harness.cuda_graph import WARM_UP
from mcno.harness.data import Samples, open_dataset
from mcno.harness.entrants import entrant
from mcno.harness.measures import synchronise
from mcno.harness.protocol import load_protocol, training_from
from mcno.harness.settings import Training
from mcno.harness.soap import BETAS
from mcno.harness.surrogate import Blueprint
from mcno.harness.training import Trainer

EPOCH = 1000  # samples
TIMED = {256: 400, 1024: 100, 8192: 20}  # of them, on a CPU: every step costs the same
LOSS_POINTS = 128
STEPS = {"cpu": 1, "cuda": 10}  # timed for each of the networks


def comparisons(device: torch.device) -> Iterator[Comparison]:
    on_gpu = device.type == "cuda"
    for size in TIMED:
        yield _compared("mcno", size, device, goal=5 if on_gpu and size == 256 else 2)
    if not on_gpu:
        yield _compared("mcno", 8192, device, goal=25, loss_points=LOSS_POINTS)
    for size in TIMED:
        yield _compared("fno", size, device, goal=2)
    yield _soap_compared(device)


def every_network(device: torch.device) -> Iterator[tuple[object, ...]]:
    """Seconds for an epoch of each network at s = 256, with its published size and batch."""
    protocol = load_protocol("paper")
    for name in mcno.model_names():
        if (spec := mcno.model_spec(name)).closed_form:
            continue
        settings = training_from(protocol.defaults_of(name, spec, "burgers", "burgers"))
        frames = burgers(min(EPOCH, STEPS[device.type] * settings.batch), 256, device)
        graphs = (False, True) if frames.is_cuda else (False,)
        sides = [
            trainer_for(name, frames, settings.model_copy(update={"cuda_graph": g})).epoch for g in graphs
        ]
        alternate(*sides, rounds=1 if settings.batch < EPOCH else WARM_UP)
        timings = [timing.scaled(EPOCH / len(frames)) for timing in alternate(*sides, rounds=3)]
        yield f"`{name}`", settings.batch, *timings


def trainer_for(name: str, frames: Tensor, settings: Training) -> Trainer:
    chosen = entrant(name)
    surrogate = Blueprint(chosen, {}, (frames.shape[-1],)).build().to(frames.device)
    return Trainer(surrogate, chosen.spec, settings, frames)


def burgers(samples: int, size: int, device: torch.device) -> Tensor:
    dataset = open_dataset("burgers", "burgers", {}, progress=False)
    return torch.tensor(Samples(dataset, tuple(range(samples))).frames(size, "final"), device=device)


def _compared(
    name: str, size: int, device: torch.device, goal: float, loss_points: int | None = None
) -> Comparison:
    theirs = burgers(EPOCH if device.type == "cuda" else TIMED[size], size, device)
    ours = burgers(TIMED[256], size, device) if loss_points else theirs
    trainer = trainer_for(name, ours, Training(loss_points=loss_points))
    network = trainer.surrogate.network
    peer = (PlainMCNO if name == "mcno" else neuraloperator_fno)(network).to(device)
    with torch.no_grad(), contextlib.nullcontext() if name == "mcno" else single_activation(peer):
        inputs = theirs[:2, 0]
        points = [torch.randint(size, (loss_points,), device=device)] if loss_points else []
        expected = peer(inputs)[..., *points]
        difference = float((network(inputs, *points) - expected).norm() / expected.norm())
    sides = trainer.epoch, _usual_epoch(peer, theirs)
    for side in sides:
        side()
    our_time, their_time = alternate(*sides, rounds=5)
    sampled = f", loss on {loss_points} points" if loss_points else ""
    return Comparison(
        work=f"`{name}` epoch, s = {size}{sampled}" + ", GPU" * (device.type == "cuda"),
        peer="plain eager PyTorch" if name == "mcno" else "neuraloperator",
        ours=our_time.scaled(EPOCH / len(ours)),
        theirs=their_time.scaled(EPOCH / len(theirs)),
        goal=goal,
        accuracy=f"outputs differ by {difference:.0e} with equal weights",
        accurate=difference < 1e-5,
    )


def _soap_compared(device: torch.device) -> Comparison:
    """The same trainer on both sides, so that only the optimiser differs."""
    frames = burgers(EPOCH, 256, device)
    settings = Training(optimizer="soap", schedule="quadratic", lr=1e-2, weight_decay=0, epochs=6)
    ours = trainer_for("mcno-lattice", frames, settings)
    theirs = trainer_for("mcno-lattice", frames, settings.model_copy(update={"cuda_graph": False}))
    theirs.optimiser = SOAP(theirs.parameters, betas=BETAS, weight_decay=0, precondition_1d=True)
    alternate(ours.epoch, theirs.epoch, rounds=1)
    our_time, their_time = alternate(ours.epoch, theirs.epoch, rounds=settings.epochs - 1)
    our_loss, their_loss = (trainer.curve[-1][2] for trainer in (ours, theirs))
    return Comparison(
        work="`mcno-lattice` epoch with SOAP" + ", GPU" * frames.is_cuda,
        peer="pytorch-optimizer",
        ours=our_time,
        theirs=their_time,
        goal=2,
        accuracy=f"last loss {our_loss:.2g} against {their_loss:.2g}",
        accurate=our_loss < 1.5 * their_loss,
    )


def _usual_epoch(model: nn.Module, frames: Tensor) -> Callable[[], None]:
    settings, weights = Training(), list(model.parameters())
    # Fused Adam takes no complex weight, but it can update one through a real view.
    views = [torch.view_as_real(weight.data) if weight.is_complex() else weight.data for weight in weights]
    optimiser = torch.optim.Adam(views, settings.lr, weight_decay=settings.weight_decay, fused=True)

    def epoch() -> None:
        for batch in torch.randperm(len(frames), device=frames.device).split(settings.batch):
            a, u = frames[batch].unbind(1)
            model.zero_grad()
            ((model(a) - u).norm(dim=(1, 2)) / u.norm(dim=(1, 2))).sum().backward()
            for view, weight in zip(views, weights, strict=True):
                view.grad = torch.view_as_real(weight.grad) if weight.is_complex() else weight.grad
            optimiser.step()
        synchronise(frames.device)

    return epoch
