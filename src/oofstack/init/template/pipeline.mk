.DEFAULT_GOAL := help
.PHONY: help setup run plan tune improve submit

# What the user types reaches the command through the environment, so it stays text.
unexport AGAIN MESSAGE MINUTES MODEL TRIALS
export OOFSTACK_MESSAGE := $(value MESSAGE)
export OOFSTACK_MINUTES := $(value MINUTES)
export OOFSTACK_MODEL := $(value MODEL)
export OOFSTACK_TRIALS := $(value TRIALS)
YES := 1 y Y yes Yes YES true True TRUE on On ON

help: ## Show this help
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

run: setup ## Bring the pipeline up to date, and show the leaderboard
	@$(OOFSTACK) run

plan: setup ## Say what the next run would train, and why
	@$(OOFSTACK) plan

tune: setup ## Tune one model: make tune MODEL=NAME [TRIALS=N]
	@$(OOFSTACK) tune $${OOFSTACK_TRIALS:+--trials="$$OOFSTACK_TRIALS"} -- "$$OOFSTACK_MODEL"

improve: setup ## Spend time on a better score: make improve [MINUTES=N]
	@$(OOFSTACK) improve $${OOFSTACK_MINUTES:+--timeout="$${OOFSTACK_MINUTES}m"}

submit: setup ## Upload the submission to Kaggle: make submit [MESSAGE=TEXT] [AGAIN=1]
	@$(OOFSTACK) submit --message="$$OOFSTACK_MESSAGE" $(if $(filter $(YES),$(value AGAIN)),--again)
