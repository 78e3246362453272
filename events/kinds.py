"""Every kind of event, as one tagged union."""

import msgspec

from refold.events import files, forks, help, judging, proofs, repair, runs, value

AnyEvent = (
    runs.RunStarted
    | runs.RunResumed
    | runs.RunEnded
    | runs.CallSent
    | runs.CallFailed
    | runs.ModelReplied
    | repair.TaskListed
    | repair.TaskAdmitted
    | repair.TaskSetAside
    | repair.EpisodeStarted
    | repair.CandidateChecked
    | repair.RoundCommitted
    | repair.EpisodeFinished
    | repair.EpisodeInterrupted
    | proofs.ProofChecked
    | forks.ForksSampled
    | value.ValueLearned
    | judging.ProblemListed
    | judging.SamplesClassed
    | judging.StatementChecked
    | judging.ProofTried
    | judging.ProofProbed
    | judging.ProblemJudged
    | judging.ProofLabelled
    | judging.CertificateApplied
    | judging.ProblemDecided
    | help.FactsRetrieved
    | help.CandidateDerived
    | files.FileListed
    | files.FileExamined
    | files.FileBuilt
    | files.EditTried
    | files.EditKept
    | files.EditsWithdrawn
    | files.GuessRefuted
    | files.FaultLeft
    | files.FileConfirmed
    | files.FileFinished
    | files.FileWritten
)

DECODER: msgspec.json.Decoder[AnyEvent] = msgspec.json.Decoder(AnyEvent)
