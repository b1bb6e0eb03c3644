format: jb-book
root: book/index
parts: # a paper study closes its part from a list of its own, so that it takes no chapter number
  - caption: Routes
    chapters:
      - file: book/teaching/syllabus
      - file: book/teaching/self-study
      - file: book/teaching/workshops
  - caption: I. Diagnosis
    numbered: 2
    chapters:
      - file: book/chapters/01-high-dimensions
      - file: book/chapters/02-classifiers
      - file: book/chapters/03-pls
  - chapters:
      - file: book/studies/pls-classification
  - caption: II. Survival prediction
    numbered: 2
    chapters:
      - file: book/chapters/04-cox
      - file: book/chapters/05-superpc
      - file: book/chapters/06-plscox
  - chapters:
      - file: book/studies/survival-prediction
  - caption: III. Selection with error control
    numbered: 2
    chapters:
      - file: book/chapters/07-penalties
      - file: book/chapters/08-screening
      - file: book/chapters/09-knockoffs
      - file: book/chapters/10-cr-knockoff
  - chapters:
      - file: book/studies/screening-knockoffs
  - caption: IV. Bayesian selection
    numbered: 2
    chapters:
      - file: book/chapters/11-priors
      - file: book/chapters/12-marginal-likelihood
      - file: book/chapters/13-model-search
  - chapters:
      - file: book/studies/nonlocal-priors
  - caption: V. Practice
    numbered: 2
    chapters:
      - file: book/chapters/14-own-data
  - caption: Tools
    chapters:
      - file: book/studies/guide
      - file: book/teaching/tools
      - file: book/teaching/project
  - caption: Appendices
    chapters:
      - file: book/appendix/prerequisites
      - file: book/appendix/notation
      - file: book/appendix/glossary
      - file: book/appendix/chooser
      - file: book/appendix/data
      - file: book/appendix/api
      - file: book/appendix/bibliography
